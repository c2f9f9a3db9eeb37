"""What any program needs: devices, memory, files, progress bars and messages."""
