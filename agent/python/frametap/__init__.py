"""See what a running Python service is doing."""
