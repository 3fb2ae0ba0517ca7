package sample_test

test_passes if 1 == 1
