"""Setting up and checking an installation. It stands above both programs."""
