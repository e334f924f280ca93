"""Scripts that install and run Snowsift from a checkout."""
