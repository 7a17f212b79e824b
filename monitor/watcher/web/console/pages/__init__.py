"""What each page shows. A page never changes anything."""
