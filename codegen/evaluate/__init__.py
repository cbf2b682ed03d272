"""Ask models the same cases through the generated client, and compare the answers.

Only what a model answered is saved. Grades and costs are worked out for each report, so
a corrected expectation or price needs no new request.
"""
