"""npm, pnpm, Yarn and Bun."""
