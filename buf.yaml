# The API must stay compatible with each of its versions since this file last changed, so a commit
# that means to break it changes this file too.
version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENTS
breaking:
  use:
    - FILE
