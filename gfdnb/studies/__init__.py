"""What the lessons measure and demonstrate, and no detector needs."""
