//! Settings from variables, and secrets from the files that they name.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) => Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty())),
        Err(env::VarError::NotPresent) => Ok(None),
        Err(env::VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
    }
}

pub fn flag(name: &str) -> Result<Option<bool>> {
    let parse = |value: String| match value.to_lowercase().as_str() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        _ => bail!("{name} must be true or false"),
    };
    variable(name)?.map(parse).transpose()
}

/// `HONGBAO_X`, or the file that `HONGBAO_X_FILE` names, or systemd's credential `x`.
pub fn secret_variable(name: &str) -> Result<Option<String>> {
    let file_name = format!("{name}_FILE");
    match (variable(name)?, variable(&file_name)?) {
        (Some(_), Some(_)) => bail!("set {name} or {file_name}, not both"),
        (Some(value), None) => Ok(Some(value)),
        (None, Some(path)) => read(path.as_ref()).map(Some).context(file_name),
        (None, None) => credential(name)?.map(|path| read(&path)).transpose(),
    }
}

fn credential(name: &str) -> Result<Option<PathBuf>> {
    let name = name.trim_start_matches("HONGBAO_").to_lowercase();
    let path = variable("CREDENTIALS_DIRECTORY")?.map(|dir| Path::new(&dir).join(name));
    Ok(path.filter(|path| path.exists()))
}

fn read(path: &Path) -> Result<String> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = text.trim_start_matches('\u{feff}').trim();
    ensure!(!text.is_empty(), "{} is empty", path.display());
    Ok(text.into())
}
