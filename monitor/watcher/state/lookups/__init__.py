"""The questions that pages, the API and metrics ask. Each has an index, and changes nothing."""
