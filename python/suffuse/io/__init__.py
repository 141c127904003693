"""Files in and out for the commands. Import the module that you need: most load pyarrow."""
