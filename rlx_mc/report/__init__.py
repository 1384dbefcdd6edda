"""Reports of a result: for the terminal, and as JSON, CSV, JUnit XML, HTML and tables of samples."""
