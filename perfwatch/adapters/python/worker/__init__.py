"""What runs in the project's own interpreter: Python 3.9 or later, the standard library only.

It is loaded without the rest of perfwatch, so imports here are relative. Every pair pays for its
start twice, so slow modules (typing, inspect, re, json) are imported late or not at all.
"""
