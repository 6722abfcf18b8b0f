"""The controller's process, the vision process, and what passes between them."""
