"""What any program needs: devices, memory, files, progress bars and messages."""

VERSION = "0.2.0"
