from shapematch.cli import main

main()
