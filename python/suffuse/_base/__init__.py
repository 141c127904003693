"""What every package shares: errors, argument checks, results, files and the runtime."""
