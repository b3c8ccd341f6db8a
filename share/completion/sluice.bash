# Bash completion for every Sluice tool.  The options come from the tool's own --help.
_sluice() {
	local word=${COMP_WORDS[COMP_CWORD]} options
	[[ $word == -* ]] || return 0
	options=$("$1" --help 2>/dev/null | sed -n 's/^  \(-.,\|   \) \(--[a-z0-9-]*\).*/\2/p')
	mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
}

complete -o default -F _sluice kv-{cat,plot,run,sort,split,sum} \
	xpcs-{average,corr,fit,live,map,mean,qmap,sim,sort} qnorm coadd{,-map,-plan,-sim} kde{,-map} \
	stat-{assess,derive,learn,test} ndb-{index,query,sim}
