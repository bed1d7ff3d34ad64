"""Web pages, in files of their own or in a crawler's archives."""
