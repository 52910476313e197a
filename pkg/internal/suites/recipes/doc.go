// Package recipes tests the CI recipes of the manual, the GitHub Action and the pre-commit hook.
package recipes
