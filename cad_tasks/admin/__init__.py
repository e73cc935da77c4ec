"""What each command does outside a night."""
