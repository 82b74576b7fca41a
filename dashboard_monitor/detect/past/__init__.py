"""What is known of the periods that a widget shows, and of how they changed."""
