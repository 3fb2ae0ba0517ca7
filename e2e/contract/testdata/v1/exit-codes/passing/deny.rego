package noderoll.node

deny contains "Not today."
