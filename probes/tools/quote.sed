# Makes a string in C of each line.
s/[\\"?]/\\&/g
s/.*/"&\\n"/
