"""What the logs show: traffic, clusters and coverage."""
