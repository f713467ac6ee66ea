"""From the users' symbols and their channel to each antenna's subcarriers."""
