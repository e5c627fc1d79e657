"""The tools that change a stage, and `commit`, which turns the stage into a change on the lane.

Every change goes through a `Draft`, which applies the repository's rules to it and stages all of it or none.
"""
