"""Where bytes live: a store, the folders that tok owns in one, their manifests, and the commit."""
