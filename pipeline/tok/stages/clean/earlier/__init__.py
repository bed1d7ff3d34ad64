"""--after: the cleaned corpora whose documents win over any copy in this one."""
