from roadlens.cli import main

main()
