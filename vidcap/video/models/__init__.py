"""Other people's models: encoders, vision-language models, Whisper, and a server."""
