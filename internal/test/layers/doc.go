// Package layers holds only a test: that the module's imports point one way.
package layers
