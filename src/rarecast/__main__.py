from rarecast.cli import main

main()
