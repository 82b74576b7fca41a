"""Reading a table's files on this machine, so that every warehouse gets the same rows and the same refusals."""
