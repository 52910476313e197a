// Package pcloud runs the main job on a repo that is laid out as the installer of giolekva/pcloud writes it.
package pcloud
