"""Our methods and those of the papers, one file or folder each."""
