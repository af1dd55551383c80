"""Checks that the .proto files break no client of an earlier version of theirs.

The versions are those since buf.yaml last changed, so a commit that means to break them changes
that file too. It takes no branch or tag, and a shallow clone checks as far back as it reaches.
"""

import subprocess

MODULE = ("buf.yaml", "proto/frametap")


def _commits(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", "rev-list", *arguments], text=True).split()


def check() -> bool:
    if subprocess.run(["git", "diff", "--quiet", "HEAD", "--", "buf.yaml"]).returncode:
        print("buf.yaml has changed, so the API's compatibility starts anew with this commit")
        return True
    [first] = _commits("-1", "HEAD", "--", "buf.yaml")
    for commit in [first, *_commits(f"{first}..HEAD", "--", *MODULE)]:
        archive = subprocess.check_output(["git", "archive", commit, *MODULE])
        command = ["buf", "breaking", "--against", "-#format=tar"]
        if subprocess.run(command, input=archive).returncode:
            print(f"That breaks clients of commit {commit[:12]}: see docs/grpc.md#compatibility")
            return False
    return True
