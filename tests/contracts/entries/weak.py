# These take no graph or features. tests/labelling and tests/llm check what they promise.
TYPES = ["combine_votes", "CombinedVotes", "ChatModel"]
