"""These scripts install and run Snowsift from a checkout."""
