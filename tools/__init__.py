"""What builds the manual and checks the package. The Makefile runs it."""
