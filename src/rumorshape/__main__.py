from rumorshape.cli import main

main()
