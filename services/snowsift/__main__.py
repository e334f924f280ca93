from snowsift.cli.main import main

main()
