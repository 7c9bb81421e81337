"""Detection of people's names in prose, from Faker's name lists and from context. No language model is needed."""
