package config

import "github.com/wattmark/wattmark/internal/engine"

// Slots is how many requests the engine is told to work on at once, or 0.
func (e Experiment) Slots() int { return engine.Slots(e.Engine, e.Launch.Params) }
