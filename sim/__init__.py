"""Task files and scenes, installed as the resource package `imitate_scenes`. No code."""
