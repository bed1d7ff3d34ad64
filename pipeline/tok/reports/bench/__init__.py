"""`tok bench`: where the time goes, on the user's own data and machine."""
