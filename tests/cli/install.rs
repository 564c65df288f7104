//! The executable on its own: the plugin that it carries, its version, help and completions.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use crate::scene::{Run, Scene};
use crate::support::{LLVM_MAJOR, PLUGIN};

fn plugin_path(scene: &Scene, home: Option<&str>) -> std::process::Command {
    let mut command = scene.command("plugin-path");
    command.env_remove("XDG_CACHE_HOME").env_remove("HOME");
    command.envs(home.map(|home| ("HOME", scene.path(home))));
    command
}

#[track_caller]
fn the_plugin(run: Run) -> PathBuf {
    let path = PathBuf::from(run.exits(0).stdout.trim_end());
    assert!(fs::read(&path).unwrap() == fs::read(PLUGIN).unwrap());
    path
}

#[test]
fn the_plugin_has_one_path_for_concurrent_runs_and_is_repaired() {
    let scene = Scene::new();
    let runs: Vec<_> = (0..6)
        .map(|_| {
            plugin_path(&scene, Some("home"))
                .stdout(Stdio::piped())
                .spawn()
                .unwrap()
        })
        .collect();
    let paths: Vec<_> = runs
        .into_iter()
        .map(|run| the_plugin(run.wait_with_output().unwrap().into()))
        .collect();
    assert!(
        paths.iter().all(|path| *path == paths[0])
            && paths[0].starts_with(scene.path("home/.cache"))
    );
    assert_eq!(paths[0].parent().unwrap().read_dir().unwrap().count(), 1);
    fs::write(&paths[0], "cut short").unwrap();
    assert_eq!(
        the_plugin(Run::of(&mut plugin_path(&scene, Some("home")))),
        paths[0]
    );
}

#[test]
fn without_a_usable_home_the_plugin_goes_to_a_private_temporary_directory() {
    let scene = Scene::new();
    scene.write("not-a-directory", "");
    let path = the_plugin(Run::of(&mut plugin_path(&scene, None)));
    assert!(path.starts_with(scene.path(".tmp")));
    assert_eq!(
        the_plugin(Run::of(&mut plugin_path(&scene, Some("not-a-directory")))),
        path
    );
    fs::set_permissions(
        path.ancestors().nth(2).unwrap(),
        fs::Permissions::from_mode(0o777),
    )
    .unwrap();
    Run::of(&mut plugin_path(&scene, None))
        .exits(2)
        .complains("other users can write");
}

#[test]
fn the_version_names_the_llvm_in_use() {
    let scene = Scene::new();
    scene
        .run("--version")
        .exits(0)
        .prints(env!("CARGO_PKG_VERSION"))
        .prints(&format!("LLVM {LLVM_MAJOR}."));
    Run::of(
        scene
            .command("--version")
            .env("WAVEFIT_LLVM_BIN", "/nowhere"),
    )
    .exits(0)
    .prints("not found");
}

#[test]
fn help_has_examples_and_completions_load() {
    let scene = Scene::new();
    for command in ["", "compile", "report", "check", "diff", "plugin-path"] {
        scene
            .run(&format!("{command} --help"))
            .exits(0)
            .prints("Example");
    }
    scene.run("").exits(2).complains("Usage");
    scene
        .shell("source <(\"$WAVEFIT\" completions bash) && complete -p wavefit")
        .exits(0)
        .prints("_wavefit");
}
