# Takes the listing with the highest net among the nearest, and ignores preferences.
name: greedy
