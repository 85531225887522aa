// The scripts that run in a development container. They keep to POSIX sh, so that any image with a shell will do.
import { quote, sh } from "../../lib/quote.ts";
import { isMounted, type Metadata } from "../metadata.ts";

/** In memory, so that no snapshot has it. It is empty again after a restart. */
export const RUN_FOLDER = "/run/csa";
/** A volume, so that no snapshot has the logs and they cost no memory. */
export const JOBS_FOLDER = "/var/lib/csa-jobs";
/** `sh ENTER ARGS…` is a shell with the container's environment. Commands and people both come in by it. */
export const ENTER = `${RUN_FOLDER}/enter`;
const STATE = `${RUN_FOLDER}/state`;
const SPARE_HOME = "/home/dev";
/** The exit code of `installScript` for a name that the image does not know. */
export const NO_SUCH_USER = 45;

/** Nobody is there to answer a pager, an editor or a prompt. */
const UNATTENDED = "PAGER=cat GIT_PAGER=cat EDITOR=false VISUAL=false GIT_EDITOR=true GIT_TERMINAL_PROMPT=0";

/** In an image whose own user is not root, older Dockers give root no capabilities, and so no `chown`. */
const GIVE = 'give() { chown -h $uid:$gid "$1" 2>/dev/null || { chgrp $gid "$1" && chmod g+rwx "$1"; }; }';

/** What a container gets from the user's machine. */
export interface Environment {
  variables: Record<string, string>;
  /** By name in the run folder. */
  files: Record<string, string>;
  /** The values to keep out of results, each with its name. */
  secrets: [name: string, value: string][];
  /** Root runs these once the user and `$home` exist. */
  scripts: string[];
}

/** Prepares a container that has just started, unless that was done. Prints `uid:gid`, home, shell and secrets. */
export function installScript(metadata: Metadata, environment: Environment): string {
  const { variables, files, secrets, scripts } = environment;
  const enter = [
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}`),
    sh`cd ${metadata.workdir} 2>/dev/null || { mkdir -p ${metadata.workdir} && cd ${metadata.workdir}; } || exit`,
    'exec "$SHELL" "$@"',
  ];
  const paths = [ENTER, ...Object.keys(files).map((name) => `${RUN_FOLDER}/${name}`)];
  // Nothing mounted is ever chowned, so what root leaves there must be open to the user's group.
  const sharesFiles = metadata.mounts.some(({ readOnly }) => !readOnly);
  return `set -e
${GIVE}
if [ ! -e ${STATE} ]; then
${findUser(metadata)}
${prepareWorkdir(metadata)}
shell=$(command -v bash) || shell=/bin/sh
chmod 1777 ${JOBS_FOLDER}
mkdir -p -m 1777 ${RUN_FOLDER}/pids
${scripts.join("\n")}
as_root="HOME=$root_home"
if [ "$uid" != 0 ] && ${sharesFiles}; then as_root="$as_root; umask 002"; fi
umask 027
{ printf 'export SHELL=%s HOME="%s"\\n[ ! -w ${ENTER} ] || { %s; }\\n' "$shell" "$home" "$as_root"
  printf '%s\\n' ${quote(enter.join("\n"))}; } >${ENTER}
${Object.entries(files)
  .map(([name, content]) => sh`printf %s ${content} >${`${RUN_FOLDER}/${name}`}`)
  .join("\n")}
${sh`[ "$gid" = 0 ] || chgrp "$gid" ${paths}`}
printf '%s\\n' "$uid:$gid" "$home" "$shell" ${quote(JSON.stringify(secrets))} >${STATE}
fi
cat ${STATE}`;
}

/** Git, ssh and Python want the uid and gid to have names, and a home. */
function findUser(metadata: Metadata): string {
  const [user = "", group = ""] = metadata.user.split(":");
  return `${sh`user=${user} group=${group} uid= home= root_home=/root`}
[ ! -e /etc/passwd ] || while IFS=: read -r name _ id primary _ folder _; do
  if [ "$name" = "$user" ] || [ "$id" = "$user" ]; then uid=$id gid=$primary home=$folder; break; fi
done </etc/passwd
if [ -z "$uid" ]; then
  case $user in *[!0-9]*) exit ${NO_SUCH_USER} ;; esac
  uid=$user gid=$user
  echo "dev:x:$uid:\${group:-$gid}::${SPARE_HOME}:/bin/sh" >>/etc/passwd
fi
gid=\${group:-$gid}
[ ! -e /etc/group ] || case $(cat /etc/group) in *":$gid:"*) ;; *) echo "dev:x:$gid:" >>/etc/group ;; esac
if [ "$uid" = 0 ]; then
  home=$root_home
  [ -d $home ] || mkdir $home
else
  case $home in /home/*) [ -d "$home" ] || home=${SPARE_HOME} ;; *) home=${SPARE_HOME} ;; esac
  if [ "$home" = ${SPARE_HOME} ] && ${!isMounted(metadata, SPARE_HOME)}; then mkdir -p $home; give $home; fi
fi`;
}

function prepareWorkdir(metadata: Metadata): string {
  const { workdir, workdir_link: link } = metadata;
  if (link) return sh`[ -L ${link} ] || rmdir ${link} 2>/dev/null || true; ln -sfn ${workdir} ${link}`;
  if (isMounted(metadata, workdir)) return "";
  // A snapshot keeps the link or the empty folder of root's where something was once mounted.
  return sh`[ -e ${workdir} ] || rm -f ${workdir}
if [ ! -e ${workdir} ] || [ ${workdir} = /workspace ]; then mkdir -p ${workdir}; give ${workdir}; fi`;
}

/**
 * Runs `sh -c script` in a session of its own and marked with the id, which is how `killScript` finds all that it
 * starts. The script must stay as the session's leader, and not `exec`.
 */
export function markedScript(id: string, script: string): string {
  return `export CSA_RUN=${id} DEBIAN_FRONTEND=noninteractive PYTHONUNBUFFERED=1 ${UNATTENDED}
set -- sh -c ${quote(script)}
! command -v setsid >/dev/null || exec setsid "$@"
exec "$@"`;
}

export function commandScript(command: string): string {
  // `--` keeps a command that starts with a dash from being read as the shell's option.
  return sh`sh ${ENTER} -c -- ${command}`;
}

/**
 * Kills each process that has the mark, or whose parent or session leader is among them. It stops them first, so that
 * none forks meanwhile, and uses only builtins, since the container may be at its limit of processes.
 */
export function killScript(id: string): string {
  return `exec 2>/dev/null
victims=' ' more=1
marked() {
  while IFS= read -r line || [ -n "$line" ]; do
    case $line in *CSA_RUN=${id}*) return 0 ;; esac
  done <"$1/environ"
  return 1
}
while [ -n "$more" ]; do
  more=
  for process in /proc/[0-9]*; do
    pid=\${process#/proc/}
    case $victims in *" $pid "*) continue ;; esac
    read -r stat <"$process/stat" || continue
    set -- \${stat##*) }
    case $victims in *" $2 "* | *" $4 "*) ;; *) marked "$process" || continue ;; esac
    kill -STOP "$pid"
    victims="$victims$pid " more=1
  done
done
[ "$victims" = ' ' ] || kill -KILL $victims
true`;
}
