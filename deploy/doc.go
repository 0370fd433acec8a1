// Package deploy holds files for a cluster's operators, and their tests.
package deploy
