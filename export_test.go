package wattmark

// OpenThrough lets a test reach the simulator with no network, on a virtual clock.
var OpenThrough = open
