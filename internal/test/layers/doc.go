// Package layers holds only tests: that the module's imports point one way, and that what it says
// to users keeps to the rules of package notice.
package layers
