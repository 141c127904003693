"""Files in and out. Import the module that you need: most load pyarrow."""
